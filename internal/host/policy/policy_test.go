package policy

import (
	"strings"
	"testing"
)

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		rules string
		want  Verdict
	}{
		{"", ""}, {"allow *", Allow}, {"allow files", Allow}, {"allow files.*", Allow}, {"allow f*__write_?ile", Allow},
		{"allow file", ""}, {"allow files__write", ""}, {"allow other__*", ""},
		{"allow write_file", ""}, {"deny write_file", Deny}, {"deny *write*", Deny}, {"ask write_*", Ask},
		{"allow files__write_file, deny *", Deny},
		{"allow files__*, ask files__write_*", Ask}, {"ask *, allow files", Allow}, {"allow files, ask *__write_*", Ask},
		{"allow files__w*, ask files__w*", Ask}, {"ask files__write_file, allow files__write_file", Allow},
	} {
		var p Policy
		for rule := range strings.SplitSeq(c.rules, ", ") {
			if verdict, pattern, ok := strings.Cut(rule, " "); ok {
				p = append(p, Rule{Verdict: Verdict(verdict), Pattern: pattern})
			}
		}
		if got, _ := p.Judge(Name{Own: "files", Offered: "files"}, Name{Own: "write_file", Offered: "write_file"}); got.Verdict != c.want {
			t.Errorf("%s: %q, want %q", c.rules, got.Verdict, c.want)
		}
	}
}

func TestDeniesServer(t *testing.T) {
	for pattern, want := range map[string]bool{"files": true, "files__*": true, "files.*": true, "*": true, "*__*": true, "files__w*": false, "*write*": false} {
		if got := (Policy{{Verdict: Deny, Pattern: pattern}}).DeniesServer(Name{Own: "files", Offered: "files"}); got != want {
			t.Errorf("%s: %v", pattern, got)
		}
	}
}
