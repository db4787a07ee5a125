package properties

import (
	"testing"

	"rea/internal/host/policy"
	"rea/internal/testenv"
)

func TestAVerdictIgnoresOrderAndDenyWins(t *testing.T) {
	r := testenv.Random(t)
	word := func() string { return pick(r, "a", "b", "ab", "a_b", "*", "a*", "*b", "?", "a?") }
	for range 20000 {
		rules := make(policy.Policy, r.IntN(6))
		for i := range rules {
			rules[i] = policy.Rule{Verdict: pick(r, policy.Allow, policy.Ask, policy.Allow, policy.Ask, policy.Deny), Pattern: word()}
			if r.IntN(4) == 0 {
				rules[i].Server = pick(r, "a", "ab")
			} else if r.IntN(4) > 0 {
				rules[i].Pattern += pick(r, "__", ".") + word()
			}
		}
		s, n := pick(r, "a", "ab"), pick(r, "b", "ab", "a_b")
		server, tool := policy.Name{Own: s, Offered: s, Bare: r.IntN(4) == 0}, policy.Name{Own: n, Offered: n}
		verdict := func(p policy.Policy) policy.Verdict {
			rule, _ := p.Judge(server, tool)
			return rule.Verdict
		}
		if other := shuffled(r, rules); verdict(other) != verdict(rules) {
			t.Fatalf("for %s__%s, %v says %q and %v says %q", s, n, rules, verdict(rules), other, verdict(other))
		}
		for _, rule := range rules {
			// Whatever a pattern would allow, the same pattern denies, among any other rules.
			if rule.Verdict = policy.Allow; verdict(policy.Policy{rule}) == policy.Allow {
				if rule.Verdict = policy.Deny; verdict(append(policy.Policy{rule}, rules...)) != policy.Deny {
					t.Fatalf("%v does not deny %s__%s among %v", rule, s, n, rules)
				}
			}
		}
	}
}
