// The results of the native tools, as far as the page reads them. docs/tools.md has them whole.

/** @typedef {string} Address Hexadecimal, with 0x. It may not fit a Number. */
/** @typedef {{address: Address, name: string}} Named */
/** @typedef {{start: number, end: number, kind: string, target?: Address}} Token Offsets are in bytes of UTF-8. */
/** @typedef {{text: string, addresses?: Address[], tokens?: Token[]}} SourceLine */
/** @typedef {{start: Address, end: Address, successors: Address[], exit?: string}} Block */
/** @typedef {{address: Address, bytes_hex: string, text: string, tokens: Token[], comment?: string, inline_comment?: string, block?: Block}} Instruction */
/** @typedef {{name: string, start: Address, end: Address, length: number, writable: boolean, executable: boolean, permissions: string}} Area */
/** @typedef {Area & {sections: Area[]}} Segment */
/** @typedef {{address: Address, name: string | null, procedure: Address | null, kind: string, table?: {used_by: Named[]}}} Xref */
/** @typedef {{address: Address, value: string, string: {encoding: string, byte_length: number}}} FoundString */
/** @typedef {{name: string, type: string}} Variable */
/** @typedef {{signature: string | null, parameters: Variable[], locals: Variable[]}} Prototype */
/** @typedef {{graph: Record<string, {address: Address, calls: Address[], limitations?: string[]}[]>, names: Record<Address, string>}} CallGraph */

/**
 * @template T
 * @typedef {{items: T[], total: number}} Page
 */

/**
 * @typedef {object} AddressContext
 * @property {Address} address
 * @property {string | null} section
 * @property {{value: string | null}} name
 * @property {{value?: Named | null, reason?: string}} procedure
 * @property {{value: string | null}} comment
 * @property {{value: string | null}} inline_comment
 * @property {{value: unknown[]}} bookmarks
 */

/**
 * @typedef {object} Overview
 * @property {string} document
 * @property {{sha256: string, bytes: number}} artifact
 * @property {string} format
 * @property {string} machine
 * @property {string | null} operating_system
 * @property {string} image_type
 * @property {{machine: string, selected: boolean}[]} [slices]
 * @property {{name: string, version?: string, reason: string}[]} toolchains
 * @property {string} [build_id]
 * @property {boolean} stripped
 * @property {boolean} has_dwarf
 * @property {Address} image_base
 * @property {Address | null} entry_point
 * @property {Named | null} main
 * @property {string[]} libraries
 * @property {{checks: {name: string, state: string, reason: string}[]}} mitigations
 * @property {{signs: string[], code_entropy: number, overlay_bytes?: number}} packing
 * @property {number | null} procedure_count
 * @property {number} string_count
 * @property {boolean} [uncounted]
 * @property {number} import_count
 * @property {number} export_count
 * @property {Named[]} [first_exports]
 * @property {{category: string, names: string[]}[]} notable_imports
 * @property {(Named & {count: number})[]} [largest_procedures]
 * @property {(Named & {count: number})[]} [most_used_procedures]
 * @property {{strings: {name: string, value: string}[]}} [version_info]
 * @property {{version?: string, main_package?: string, module_count: number}} [go]
 */

export {};
