package agent

import (
	"cmp"

	"rea/internal/model"
)

// window is what is known of the model's context.
type window struct {
	context int
	// scale is how far the server's counts exceed our estimates, or 0 if they do not.
	scale float64
	// ceiling is below the size of a request that the server refused, or 0.
	ceiling int
	// warning is news about the target that the model must have.
	warning string
	// compacted says that the user has been told.
	compacted bool
}

// budget is the most that a request may take, by our estimate. The rest is for the reply.
func (w *window) budget() int {
	const maxReserve, maxBudget = 8192, 200_000
	budget := min(int(float64(w.context-min(w.context/5, maxReserve))/max(w.scale, 1)), maxBudget)
	return min(budget, cmp.Or(w.ceiling, budget))
}

// resultLimit is the most that one result may take.
func (w *window) resultLimit() int { return max(min(w.budget()*2/5, 8000), minResult) }

// calibrate learns from the server's count of a request.
func (w *window) calibrate(estimated, counted int) {
	const maxScale = 2
	if counted > 0 {
		w.scale = min(float64(counted)/float64(estimated), maxScale)
	}
}

// shrink learns from a refusal, and makes sure that the next request is smaller.
func (w *window) shrink(estimated int, refusal *model.Overflow) {
	w.context = min(w.context, cmp.Or(refusal.Context, w.context))
	if w.calibrate(estimated, refusal.PromptTokens); w.budget() > estimated*9/10 {
		w.ceiling = estimated * 3 / 4
	}
}
