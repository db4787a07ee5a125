package ctype

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// SyntaxError says where C text went wrong, and what to do about it.
type SyntaxError struct {
	Line, Column    int
	Problem, Remedy string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s; %s", e.Line, e.Column, e.Problem, e.Remedy)
}

// lexer holds one token of C text. The token is empty at the end.
type lexer struct {
	text  string
	token string
	start int // of the token
}

// failAt abandons the parse; Scope.parse turns the panic into an error.
func (l *lexer) failAt(offset int, problem, remedy string) {
	before := l.text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	panic(&SyntaxError{1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(line), problem, remedy})
}

func (l *lexer) fail(problem, remedy string) { l.failAt(l.start, problem, remedy) }

func (l *lexer) unexpected(remedy string) {
	if l.token == "" {
		l.fail("the text ends too soon", remedy)
	}
	l.fail(fmt.Sprintf("unexpected %.40q", l.token), remedy)
}

// next moves on, and returns the token it leaves.
func (l *lexer) next() string {
	left := l.token
	l.start += len(left)
	l.skipBlanks()
	rest := l.text[l.start:]
	_, n := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case isWordByte(rest[0]):
		for n < len(rest) && isWordByte(rest[n]) {
			n++
		}
	case strings.HasPrefix(rest, "..."):
		n = 3
	case strings.HasPrefix(rest, "<<"), strings.HasPrefix(rest, ">>"):
		n = 2
	case rest[0] == '"', rest[0] == '\'':
		for n < len(rest) && rest[n] != rest[0] {
			if rest[n] == '\\' {
				n++
			}
			n++
		}
		if n++; n > len(rest) {
			l.fail("this quote is never closed", "close it")
		}
	}
	l.token = rest[:n]
	return left
}

func (l *lexer) skipBlanks() {
	for {
		rest := strings.TrimLeft(l.text[l.start:], " \t\r\n\f\v\u00a0\ufeff")
		l.start = len(l.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "/*"):
			end := strings.Index(rest[2:], "*/")
			if end < 0 {
				l.fail("this comment is never closed", "end it with */")
			}
			l.start += end + 4
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#include"), strings.HasPrefix(rest, "#pragma once"):
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				end = len(rest)
			}
			l.start += end
		case strings.HasPrefix(rest, "#"):
			l.fail("there is no preprocessor", "write an enum for constants, and __attribute__((packed)) to pack a struct")
		default:
			return
		}
	}
}

func (l *lexer) accept(token string) bool {
	if l.token != token {
		return false
	}
	l.next()
	return true
}

func (l *lexer) expect(token string) {
	if !l.accept(token) {
		l.unexpected(fmt.Sprintf("add %q before it", token))
	}
}

func (l *lexer) atName() bool {
	return l.token != "" && isWordByte(l.token[0]) && !isDigit(l.token[0]) && !IsKeyword(l.token)
}

// skipGroup passes over a parenthesis and all it holds.
func (l *lexer) skipGroup() {
	for depth := 0; l.token == "(" || depth > 0; {
		switch l.next() {
		case "(":
			depth++
		case ")":
			if depth--; depth == 0 {
				return
			}
		case "":
			l.unexpected(`add ")"`)
		}
	}
}
