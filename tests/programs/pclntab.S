/*
 * Tables like those of Go 1.26, for one function that has another inlined in it. MAGIC is their
 * first word.
 */
	.text
	.globl main
	.type main, @function
main:
	mov $200000000, %ecx
1:	dec %ecx
	jnz 1b
	xor %eax, %eax
	ret
end:
	.size main, end - main

	.section .gopclntab, "a"
header:
	.long MAGIC
	.byte 0, 0, 1, 8
	.quad 1, 1, 0, names - header, units - header, files - header, values - header
	.quad functions - header
names:
	.asciz "main.outer"
inner:
	.asciz "main.inner"
units:
	.long 0
files:
	.asciz "/made/up.go"
/* Pairs of a change from -1, in zig-zag form, and a number of bytes. */
values:
	.byte 0
zeros:
	.byte 2, end - main, 0
lines:
	.byte 2 * 11, 5, 2 * 10, end - main - 5, 0
calls:
	.byte 0, 5, 2, end - main - 5, 0
functions:
	.long 0, record - functions, end - main
record:
	.long 0, 0, 0, 0, zeros - values, zeros - values, lines - values, 3, 0, 10
	.byte 0, 0, 0, 4
	.long 0, 0, calls - values, -1, -1, -1, 0
funcdata:
	.long 0, inner - names, 0, 20

#define SLICE(start, stop) start, stop - start, stop - start

	.section .noptrdata, "aw"
	.quad header, SLICE(names, units), units, 1, 1, SLICE(files, values)
	.quad SLICE(values, functions), SLICE(functions, funcdata)
	.fill 6, 8
	.quad main
	.fill 17, 8
	.quad funcdata

	.section .note.GNU-stack, ""
