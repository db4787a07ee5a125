"""Answers rea's questions about one Hopper document. docs/providers.md has the protocol.

Hopper provides Document. rea adds a last line that calls serve.
"""

import json
import os
import socket

MAX_TEXT = 300000  # keeps a row within rea's limit, however it is escaped
STUB_PREFIXES = ("imp___stubs__", "imp___auth_stubs__", "imp___symbol_stub__")


def row(what, **members):
    text = members.get("text") or ""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "replace")
    return dict(members, row=what, text=text if len(text) <= MAX_TEXT else text[:MAX_TEXT] + "...")


def instructions(segment, block):
    at = block.getStartingAddress()
    while at < block.getEndingAddress():
        instruction = segment.getInstructionAtAddress(at)
        if instruction is None or instruction.getInstructionLength() < 1:
            return
        yield at, instruction
        at += instruction.getInstructionLength()


def jump_kind(instruction):
    if instruction.isAConditionalJump():
        return "branch"
    return "jump" if instruction.isAnInconditionalJump() else ""


def successors(block):
    found = (block.getSuccessorAddressAtIndex(i) for i in range(block.getSuccessorCount()))
    return [to for to in found if to >= 0]


def imported(name):
    """Returns the import that Hopper's name for a stub refers to, or ""."""
    for prefix in STUB_PREFIXES:
        if name.startswith(prefix):
            return name[len(prefix):]
    return ""


def summary(segment, procedure):
    entry = procedure.getEntryPoint()
    calls = {(call.fromAddress(), call.toAddress()) for call in procedure.getAllCallees()}
    ranges, count = [entry, entry + 1], 0
    for block in procedure.basicBlockIterator():
        if block.getEndingAddress() > block.getStartingAddress():
            ranges += [block.getStartingAddress(), block.getEndingAddress()]
        for at, instruction in instructions(segment, block):
            count += 1
            for to in segment.getReferencesFromAddress(at):
                if jump_kind(instruction):
                    calls.discard((at, to))
                    yield row("ref", at=at, to=[to], kind="jump")
                elif (at, to) not in calls:
                    yield row("ref", at=at, to=[to], kind="address")
    for at, to in sorted(calls):
        if to >= 0:
            yield row("ref", at=at, to=[to], kind="call")
    yield row("function", at=entry, ranges=ranges, instructions=count, text=imported(segment.getNameAtAddress(entry) or ""))


def procedure_at(document, at):
    segment = document.getSegmentAtAddress(at)
    return None if segment is None else segment.getProcedureAtAddress(at)


def tables(document):
    for segment in document.getSegmentsList():
        named = set(segment.getNamedAddresses())
        for i in range(segment.getProcedureCount()):
            procedure = segment.getProcedureAtIndex(i)
            named.add(procedure.getEntryPoint())
            yield from summary(segment, procedure)
        for i in range(segment.getStringCount()):
            yield row("string", at=segment.getStringAddressAtIndex(i), text=segment.getStringAtIndex(i))
        for at in sorted(named):
            name, demangled = segment.getNameAtAddress(at), segment.getDemangledNameAtAddress(at)
            yield row("name", at=at, text=name)
            if demangled and demangled != name:
                yield row("name", at=at, text=demangled, alias=True)
            for source in segment.getReferencesOfAddress(at):
                if procedure_at(document, source) is None:
                    yield row("ref", at=source, to=[at], kind="pointer")


def body(procedure):
    calls = {call.fromAddress() for call in procedure.getAllCallees()}
    for block in procedure.basicBlockIterator():
        start, end, to = block.getStartingAddress(), block.getEndingAddress(), successors(block)
        for at, instruction in instructions(procedure.getSegment(), block):
            size = instruction.getInstructionLength()
            operands = [instruction.getRawArgument(i) or "" for i in range(instruction.getArgumentCount())]
            kind = jump_kind(instruction) or ("call" if at in calls else "return" if at + size >= end and not to else "")
            yield row("instruction", at=at, size=size, kind=kind, text=instruction.getInstructionString() + " " + ", ".join(operands))
        if end > start:
            yield row("block", at=start, size=end - start, to=to)


def decompile(procedure):
    text = procedure.decompile()
    if text is None:
        raise ValueError("this procedure cannot be decompiled")
    yield row("signature", text=procedure.signatureString())
    for local in procedure.getLocalVariableList():
        yield row("local", text=local.name(), storage="frame[%#x]" % local.displacement())
    for line in text.splitlines():
        yield row("line", text=line)


def answer(document, verb, *numbers):
    numbers = [int(number, 16) for number in numbers]
    if verb == "bytes":
        return [row("bytes", text=bytes(document.readBytes(*numbers) or b"").hex())]
    if verb == "tables":
        return tables(document)
    return {"function": body, "decompile": decompile}[verb](procedure_at(document, numbers[0]))


def own_document(folder):
    """Finds the document of rea's copy: the application may have the user's own open too."""
    for document in Document.getAllDocuments():
        if os.path.realpath(document.getExecutableFilePath() or "") == os.path.realpath(os.path.join(folder, "target")):
            return document
    raise LookupError("Hopper has no document for the file")


def serve(folder):
    document = None
    try:
        with open(os.path.join(folder, "token")) as token, socket.socket(socket.AF_UNIX) as channel:
            channel.connect(os.path.join(folder, "socket"))
            with channel.makefile("r") as requests, channel.makefile("w") as out:
                print(json.dumps(row("hello", text=token.read())), file=out, flush=True)
                for request in requests:
                    try:
                        document = document or own_document(folder)
                        document.waitForBackgroundProcessToEnd()
                        for each in answer(document, *request.split()):
                            print(json.dumps(each), file=out)
                        last = row("end", text=request.strip())
                    except Exception as error:
                        last = row("error", text="%s: %s" % (type(error).__name__, error))
                    print(json.dumps(last), file=out, flush=True)
    except OSError:
        pass  # rea has hung up
    finally:
        if document is not None:
            document.closeDocument()
