// Answers rea's questions about the current program. docs/providers.md has the protocol.
// @category rea

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.Writer;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;

import ghidra.app.decompiler.ClangLine;
import ghidra.app.decompiler.ClangToken;
import ghidra.app.decompiler.DecompInterface;
import ghidra.app.decompiler.DecompileOptions;
import ghidra.app.decompiler.DecompileResults;
import ghidra.app.decompiler.component.DecompilerUtils;
import ghidra.app.script.GhidraScript;
import ghidra.program.model.address.Address;
import ghidra.program.model.address.AddressRange;
import ghidra.program.model.block.BasicBlockModel;
import ghidra.program.model.block.CodeBlock;
import ghidra.program.model.block.CodeBlockIterator;
import ghidra.program.model.block.CodeBlockReference;
import ghidra.program.model.block.CodeBlockReferenceIterator;
import ghidra.program.model.listing.Data;
import ghidra.program.model.listing.Function;
import ghidra.program.model.listing.Instruction;
import ghidra.program.model.mem.MemoryAccessException;
import ghidra.program.model.pcode.HighSymbol;
import ghidra.program.model.pcode.LocalSymbolMap;
import ghidra.program.model.symbol.FlowType;
import ghidra.program.model.symbol.RefType;
import ghidra.program.model.symbol.Reference;
import ghidra.program.model.symbol.ReferenceManager;
import ghidra.program.model.symbol.Symbol;

public class ReaBridge extends GhidraScript {
	// Keeps a row within rea's limit, however it is escaped.
	private static final int MAX_TEXT = 300_000;

	private Writer out;
	private DecompInterface decompiler;
	private int decompileSeconds;

	// "entry ADDRESS" runs before the analysis of raw code, "serve FOLDER SECONDS" after any analysis.
	@Override
	public void run() throws Exception {
		String[] args = getScriptArgs();
		if (args[0].equals("entry")) {
			Address entry = address(args[1]);
			addEntryPoint(entry);
			disassemble(entry);
			createFunction(entry, null);
			return;
		}
		Path folder = Path.of(args[1]);
		decompileSeconds = Integer.parseInt(args[2]);
		try (SocketChannel socket = SocketChannel.open(UnixDomainSocketAddress.of(folder.resolve("socket")))) {
			BufferedReader in = new BufferedReader(Channels.newReader(socket, StandardCharsets.UTF_8));
			out = new BufferedWriter(Channels.newWriter(socket, StandardCharsets.UTF_8));
			row("hello", "text", Files.readString(folder.resolve("token")));
			out.flush();
			for (String request; (request = in.readLine()) != null; out.flush()) {
				try {
					answer(request.split(" "));
					row("end", "text", request);
				}
				catch (Exception e) {
					row("error", "text", e.toString());
				}
			}
		}
		finally {
			if (decompiler != null) {
				decompiler.dispose();
			}
		}
	}

	private void answer(String[] words) throws Exception {
		switch (words[0]) {
			case "bytes" -> bytes(address(words[1]), Integer.parseInt(words[2], 16));
			case "tables" -> tables();
			case "function" -> body(getFunctionAt(address(words[1])));
			case "decompile" -> decompile(getFunctionAt(address(words[1])));
			default -> throw new IllegalArgumentException("unknown request " + words[0]);
		}
	}

	private void bytes(Address at, int length) throws IOException {
		try {
			row("bytes", "text", HexFormat.of().formatHex(getBytes(at, length)));
		}
		catch (MemoryAccessException e) {
			row("bytes", "text", "");
		}
	}

	private void tables() throws IOException {
		for (Function function : currentProgram.getFunctionManager().getFunctions(true)) {
			if (ours(function.getEntryPoint())) {
				function(function);
			}
		}
		ReferenceManager references = currentProgram.getReferenceManager();
		for (Address from : references.getReferenceSourceIterator(currentProgram.getMemory(), true)) {
			for (Reference reference : references.getReferencesFrom(from)) {
				if (ours(from) && ours(reference.getToAddress())) {
					reference(reference, getInstructionAt(from));
				}
			}
		}
		for (Data data : currentProgram.getListing().getDefinedData(true)) {
			if (ours(data.getAddress()) && data.hasStringValue() && data.getValue() instanceof String text) {
				row("string", "at", data.getAddress(), "size", data.getLength(), "text", text);
			}
		}
		for (Symbol symbol : currentProgram.getSymbolTable().getAllSymbols(true)) {
			if (ours(symbol.getAddress())) {
				row("name", "at", symbol.getAddress(), "text", symbol.getName(true), "alias", !symbol.isPrimary());
			}
		}
	}

	private void function(Function function) throws IOException {
		List<Long> ranges = new ArrayList<>();
		for (AddressRange range : function.getBody().getAddressRanges()) {
			ranges.add(range.getMinAddress().getOffset());
			ranges.add(range.getMaxAddress().getOffset() + 1);
		}
		int count = 0;
		for (Instruction instruction : currentProgram.getListing().getInstructions(function.getBody(), true)) {
			count++;
		}
		Function last = function.getThunkedFunction(true);
		boolean imported = last != null && last.isExternal();
		row("function", "at", function.getEntryPoint(), "ranges", ranges, "instructions", count, "no_return", function.hasNoReturn(),
			"text", imported ? last.getName() : "", "to", last != null && !imported ? List.of(last.getEntryPoint()) : List.of());
	}

	private void reference(Reference reference, Instruction from) throws IOException {
		RefType type = reference.getReferenceType();
		String kind = type.isWrite() ? "write" : type.isRead() ? "read" : "address";
		boolean slot = false;
		if (from == null) {
			kind = "pointer";
		}
		else if (type.isCall() || type.isJump()) {
			kind = type.isJump() || flow(from).isJump() ? "jump" : "call";
		}
		else if (flow(from).isComputed() && (type.isRead() || type.isIndirect())) {
			kind = flow(from).isCall() ? "call" : "jump";
			slot = true;
		}
		row("ref", "at", reference.getFromAddress(), "to", List.of(reference.getToAddress()), "kind", kind, "computed", slot);
	}

	// The flow as the processor has it: analysis overrides a tail call into a call.
	private static FlowType flow(Instruction instruction) {
		return instruction.getPrototype().getFlowType(instruction.getInstructionContext());
	}

	private void body(Function function) throws Exception {
		for (Instruction instruction : currentProgram.getListing().getInstructions(function.getBody(), true)) {
			FlowType flow = flow(instruction);
			String kind = instruction.isInDelaySlot() ? "delay"
				: flow.isCall() ? "call"
				: flow.isJump() ? (flow.isConditional() ? "branch" : "jump")
				: flow.isTerminal() ? "return" : "";
			row("instruction", "at", instruction.getAddress(), "size", instruction.getLength(), "kind", kind, "text", instruction.toString());
		}
		CodeBlockIterator blocks = new BasicBlockModel(currentProgram).getCodeBlocksContaining(function.getBody(), monitor);
		while (blocks.hasNext()) {
			CodeBlock block = blocks.next();
			List<Address> to = new ArrayList<>();
			for (CodeBlockReferenceIterator edges = block.getDestinations(monitor); edges.hasNext();) {
				CodeBlockReference edge = edges.next();
				if (!edge.getFlowType().isCall() && ours(edge.getDestinationAddress())) {
					to.add(edge.getDestinationAddress());
				}
			}
			row("block", "at", block.getMinAddress(), "size", block.getMaxAddress().subtract(block.getMinAddress()) + 1, "to", to);
		}
	}

	private void decompile(Function function) throws IOException {
		if (decompiler == null) {
			decompiler = new DecompInterface();
			DecompileOptions options = new DecompileOptions();
			options.grabFromProgram(currentProgram);
			decompiler.setOptions(options);
			if (!decompiler.openProgram(currentProgram)) {
				String why = decompiler.getLastMessage();
				decompiler = null;
				throw new IllegalStateException("the decompiler did not start: " + why);
			}
		}
		DecompileResults results = decompiler.decompileFunction(function, decompileSeconds, monitor);
		if (!results.decompileCompleted()) {
			throw new IllegalStateException(results.isTimedOut()
				? "it took over " + decompileSeconds + " s, which REA_GHIDRA_DECOMPILE_TIMEOUT_SECONDS raises"
				: results.getErrorMessage());
		}
		row("signature", "text", results.getDecompiledFunction().getSignature());
		LocalSymbolMap symbols = results.getHighFunction().getLocalSymbolMap();
		for (int i = 0; i < symbols.getNumParams(); i++) {
			variable("parameter", symbols.getParamSymbol(i));
		}
		List<HighSymbol> locals = new ArrayList<>();
		for (Iterator<HighSymbol> all = symbols.getSymbols(); all.hasNext();) {
			locals.add(all.next());
		}
		locals.sort((a, b) -> a.getName().compareTo(b.getName()));
		for (HighSymbol symbol : locals) {
			if (!symbol.isParameter()) {
				variable("local", symbol);
			}
		}
		for (ClangLine line : DecompilerUtils.toLines(results.getCCodeMarkup())) {
			StringBuilder text = new StringBuilder(line.getIndentString());
			List<Address> from = new ArrayList<>();
			for (ClangToken token : line.getAllTokens()) {
				text.append(token.getText());
				if (ours(token.getMinAddress())) {
					from.add(token.getMinAddress());
				}
			}
			row("line", "text", text.toString(), "to", from);
		}
	}

	private void variable(String role, HighSymbol symbol) throws IOException {
		row(role, "text", symbol.getName(), "type", symbol.getDataType().getDisplayName(), "storage", String.valueOf(symbol.getStorage()));
	}

	private Address address(String hex) {
		return currentProgram.getAddressFactory().getDefaultAddressSpace().getAddress(Long.parseUnsignedLong(hex, 16));
	}

	// Registers, the stack, externals and overlays have spaces of their own, with offsets that mean nothing to rea.
	private boolean ours(Address address) {
		return address != null && address.getAddressSpace().equals(currentProgram.getAddressFactory().getDefaultAddressSpace());
	}

	private void row(String row, Object... members) throws IOException {
		StringBuilder line = new StringBuilder("{\"row\":\"" + row + "\"");
		for (int i = 0; i < members.length; i += 2) {
			json(line.append(",\"").append(members[i]).append("\":"), members[i + 1]);
		}
		out.write(line.append("}\n").toString());
	}

	private static void json(StringBuilder line, Object value) {
		if (value instanceof Address address) {
			line.append(Long.toUnsignedString(address.getOffset()));
		}
		else if (value instanceof Long number) {
			line.append(Long.toUnsignedString(number));
		}
		else if (value instanceof List<?> list) {
			line.append('[');
			for (int i = 0; i < list.size(); i++) {
				json(line.append(i > 0 ? "," : ""), list.get(i));
			}
			line.append(']');
		}
		else if (value instanceof String text) {
			line.append('"');
			for (char c : (text.length() > MAX_TEXT ? text.substring(0, MAX_TEXT) + "..." : text).toCharArray()) {
				if (c < ' ' || c > '~' || c == '"' || c == '\\') {
					line.append('\\').append('u').append(HexFormat.of().toHexDigits(c));
				}
				else {
					line.append(c);
				}
			}
			line.append('"');
		}
		else {
			line.append(value);
		}
	}
}
