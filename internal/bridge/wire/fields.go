package wire

import "iter"

// Method returns the method of a request or notification.
func (m *Message) Method() string { return string(m.text(m.method)) }

// Name returns the name in a request's parameters.
func (m *Message) Name() string { return string(m.text(m.name)) }

// Version returns the protocol version in a stateless request's _meta.
func (m *Message) Version() string { return string(m.text(m.version)) }

// Params returns the parameters as they were written. It is empty if there are none.
func (m *Message) Params() []byte { return m.At(m.params) }

// Result returns the result as it was written.
func (m *Message) Result() []byte { return m.At(m.result) }

// Failure returns the error as it was written.
func (m *Message) Failure() []byte { return m.At(m.failure) }

// Members yields the names and values of a JSON object, and nothing for any
// other value. The values point into object.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		s := scanner{data: object, msg: new(Message)}
		for i, opener := s.space(0), byte('{'); s.at(i) == opener; opener = ',' {
			key := s.space(i + 1)
			if s.at(key) != '"' {
				return
			}
			keyEnd := s.text(key)
			if keyEnd == bad {
				return
			}
			start := s.space(s.space(keyEnd) + 1)
			end := s.value(start, elsewhere)
			if end == bad || !yield(unquote(object[key:keyEnd]), object[start:end]) {
				return
			}
			i = s.space(end)
		}
	}
}

// Elements yields the values of a JSON array, and nothing for any other value.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s := scanner{data: array, msg: new(Message)}
		for i, opener := s.space(0), byte('['); s.at(i) == opener; opener = ',' {
			start := s.space(i + 1)
			end := s.value(start, elsewhere)
			if end == bad || !yield(array[start:end]) {
				return
			}
			i = s.space(end)
		}
	}
}

// Text returns the content of a valid JSON string, and "" for any other value.
func Text(value []byte) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	return string(unquote(value))
}

// Valid reports whether data is one JSON value.
func Valid(data []byte) bool {
	s := scanner{data: data, msg: new(Message)}
	end := s.value(s.space(0), elsewhere)
	return end != bad && s.space(end) == len(data)
}
