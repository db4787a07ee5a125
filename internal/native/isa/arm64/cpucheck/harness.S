// Runs each case on its record, in place, and writes the records to standard
// output. A case is a slot of code: it loads x16 and x17, runs the instruction,
// and goes on to "next", or to "taken" if the instruction branched.
// record.go has the layout of a record, and defines the capitalised names.

	.macro	address reg, symbol
	adrp	\reg, \symbol
	add	\reg, \reg, :lo12:\symbol
	.endm

	.macro	system number
	mov	x8, #\number
	svc	#0
	.endm

	// Loads or stores what x0 points to, except x0, x1, x16, x17 and sp.
	.macro	transfer op
	.irp	n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30
	\op	x\n, [x0, #8*\n]
	.endr
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\op	q\n, [x0, #256+16*\n]
	.endr
	.endm

	.macro	leave outcome
	msr	tpidr_el0, x0
	adrp	x0, current
	ldr	x0, [x0, :lo12:current]
	str	x1, [x0, #8]
	mov	x1, #\outcome
	b	save
	.endm

	.text
slots:
#include "slots.s"

	.globl	_start
_start:
	address	x0, signalStack
	mov	x1, #0
	system	132	// sigaltstack
	.irp	signal, 4, 7, 11
	mov	x0, #\signal
	address	x1, action
	mov	x2, #0
	mov	x3, #8
	system	134	// rt_sigaction
	.endr
	address	x0, records
	address	x17, slots
run:
	address	x1, end
	cmp	x0, x1
	b.hs	finish
	address	x1, current
	stp	x0, x17, [x1]
	ldr	x1, [x0, #FLAGS]
	msr	nzcv, x1
	ldr	x1, [x0, #248]
	mov	sp, x1
	transfer ldr
	mov	x16, x0
	ldp	x0, x1, [x0]
	br	x17

next:	leave	NEXT
taken:	leave	TAKEN
fault:	leave	FAULT
save:
	str	x1, [x0, #OUTCOME]
	transfer str
	stp	x16, x17, [x0, #128]
	mrs	x1, tpidr_el0
	str	x1, [x0]
	mov	x1, sp
	str	x1, [x0, #248]
	mrs	x1, nzcv
	str	x1, [x0, #FLAGS]
	address	x1, current
	ldr	x17, [x1, #8]
	add	x17, x17, #SLOT
	add	x0, x0, #RECORD
	b	run

finish:
	address	x19, records
	address	x20, end
1:	mov	x0, #1
	mov	x1, x19
	subs	x2, x20, x19
	b.eq	2f
	system	64	// write
	add	x19, x19, x0
	tbz	x0, #63, 1b
2:	mov	x0, x2
	system	93	// exit

	.data
records:
	.incbin	"records"
end:
current:
	.quad	0, 0
action:	// SA_ONSTACK and SA_NODEFER: the handler never returns
	.quad	fault, 0x48000000, 0, 0
signalStack:
	.quad	stack, 0, 1<<17
	.lcomm	stack, 1<<17
