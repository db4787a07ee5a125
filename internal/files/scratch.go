package files

import "os"

// Scratch is a private temporary file that is gone once it is closed. Except
// on Windows it has no name, so a killed process leaves nothing behind either.
type Scratch struct {
	*os.File
	named bool
}

// NewScratch creates a scratch file. pattern is that of os.CreateTemp.
func NewScratch(pattern string) (*Scratch, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return nil, err
	}
	return &Scratch{file, os.Remove(file.Name()) != nil}, nil
}

// Close discards the file. A nil Scratch is closed already.
func (s *Scratch) Close() error {
	if s == nil {
		return nil
	}
	err := s.File.Close()
	if s.named {
		return os.Remove(s.Name())
	}
	return err
}
