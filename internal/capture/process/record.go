package process

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	// frameMS is how long output is gathered into one frame.
	frameMS = 20
	// maxFrames bounds the frames; later output joins the last one.
	maxFrames = 5000
	// pauseMS is the silence after which a screen is worth keeping.
	pauseMS = 100
)

// mark is where a frame starts in the output.
type mark struct{ atMS, offset int }

// print takes output, up to the limit.
func (r *run) print(data []byte) {
	room := r.Limits.OutputBytes - len(r.output)
	kept := data[:min(len(data), room)]
	r.activeMS = r.now()
	if n := len(r.marks); len(kept) > 0 && (n == 0 || n < maxFrames && r.activeMS-r.marks[n-1].atMS > frameMS && utf8.RuneStart(kept[0])) {
		r.marks = append(r.marks, mark{r.activeMS, len(r.output)})
	}
	r.output, r.unseen = append(r.output, kept...), true
	r.render()
	if len(data) > room && !r.overflowed {
		r.overflowed, r.capture.Truncated = true, true
		r.capture.Coverage.Lacks("the output passed limits.output_bytes (%d), and the rest was dropped", r.Limits.OutputBytes)
	}
}

// render gives the emulator whole characters.
func (r *run) render() {
	end := len(r.output)
	for start := end - 1; start >= max(r.rendered, end-utf8.UTFMax); start-- {
		if utf8.RuneStart(r.output[start]) {
			if !utf8.FullRune(r.output[start:]) {
				end = start
			}
			break
		}
	}
	r.display.write(r.output[r.rendered:end])
	r.rendered = end
}

// printed reports whether text has appeared since the last event, with or without control sequences within it.
func (r *run) printed(text string) bool {
	if text == "" {
		return true
	}
	const sequenceRoom = 4096 // how far back a match may start that the last search saw in part
	recent := string(r.output[max(r.sinceEvent, r.searched-len(text)-sequenceRoom):])
	r.searched = len(r.output)
	return strings.Contains(recent, text) || strings.Contains(strings.ReplaceAll(ansi.Strip(recent), "\r\n", "\n"), text)
}

func (r *run) frames() []Frame {
	frames := make([]Frame, len(r.marks))
	for i, m := range r.marks {
		data := r.output[m.offset:]
		if i+1 < len(r.marks) {
			data = r.output[m.offset:r.marks[i+1].offset]
		}
		if frames[i].AtMS = m.atMS; utf8.Valid(data) {
			frames[i].Data = string(data)
		} else {
			frames[i].Base64 = base64.StdEncoding.EncodeToString(data)
		}
	}
	return frames
}

func (r *run) keepScreen(cause string, event *int) {
	screen := r.display.screen(cause == "end")
	if r.unseen = false; r.display.broken {
		return
	}
	screen.AtMS, screen.Cause, screen.Event = r.now(), cause, event
	screens := r.capture.Screens
	if n := len(screens); n > 0 && screens[n-1].Cause == "pause" && slices.Equal(screens[n-1].Lines, screen.Lines) {
		screens, r.pauses = screens[:n-1], r.pauses-1
	}
	if cause == "pause" {
		r.pauses++
	}
	r.capture.Screens = append(screens, screen)
}

// sample notes the processes that live now. When it is the last look, they are about to be killed.
func (r *run) sample(last bool) {
	now, c := r.now(), r.capture
	for _, m := range r.kept.Members() {
		key := identity{m.PID, m.Started}
		if m.PID == r.kept.PID {
			key.started = ""
		}
		i, known := r.processes[key]
		if !known && len(c.Processes) >= r.Limits.Processes {
			r.crowded = true
			continue
		} else if !known {
			i, r.processes[key] = len(c.Processes), len(c.Processes)
			c.Processes = append(c.Processes, Process{PID: m.PID, ParentPID: m.Parent, FirstSeenMS: now})
		}
		if c.Processes[i].LastSeenMS, c.Processes[i].EndedByRea = now, last; len(m.Command) > 0 {
			c.Processes[i].Command = m.Command
		}
	}
}

// identity names a process for good, since an ID can be reused.
type identity struct {
	pid     int
	started string
}
