package process

import "testing"

// FuzzOutput gives what a program prints to the terminal, and to the comparison of lines.
func FuzzOutput(f *testing.F) {
	f.Add("\x1b[2;3r\x1b[999999b\x1b[?1049h漢\x1b[6n\x1b]0;t\x07\x1b[9999@a\r\n", "\x1bPq\x1b\\\x1b[38;2;1;2;3m\x1b#8\x1b[5S")
	f.Add("pid 1001 took 1.5ms in /tmp/tmp.aB3dEf on 1970-01-01 00:00:01", "pid 1002 took 2 ms in /tmp/tmp.x9YzQw on Jan  1 00:00:00")
	run := &Capture{Manifest: Manifest{PID: 1000, NewestPID: 1010, DurationMS: 100, TemporaryDirectory: "/tmp/run"}}
	lines, err := newNormalizer(Normalization{}, run, run)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if lines.same(first, second) != lines.same(second, first) && aboutTime().MatchString(first) == aboutTime().MatchString(second) &&
			aboutProcess().MatchString(first) == aboutProcess().MatchString(second) && len(first)+len(second) < 512 {
			t.Errorf("the order of %q and %q decides whether they are the same", first, second)
		}
		d := newDisplay(Terminal{Columns: 20, Rows: 5, Scrollback: new(10)}, func([]byte) {})
		defer d.close()
		d.write([]byte(first))
		d.resize(7, 3)
		d.write([]byte(second))
		if s := d.screen(true); len(s.Lines) > 3 || len(s.Scrollback) > 10 {
			t.Errorf("the screen outgrew its size: %+v", s)
		}
	})
}
