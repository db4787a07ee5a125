package agent

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// OriginPod is the origin of a pod's conversations, which lists leave out unless asked.
const OriginPod = "pod"

// Summary is a conversation as a list shows it.
type Summary struct {
	ID     string `json:"id"`
	Origin string `json:"origin"`
	// Title is the beginning of the first question.
	Title   string    `json:"title"`
	Model   string    `json:"model"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// Answered is false while the last question waits for its answer.
	Answered bool `json:"answered"`
	// Paths are the files and folders that the user named.
	Paths        []string `json:"paths"`
	Target       *Target  `json:"target"`
	Instructions string   `json:"instructions,omitzero"`
	Tools        []string `json:"tools,omitempty"`
}

// Conversation is all that is stored, other than the Evidence.
type Conversation struct {
	Summary
	Steps []Step `json:"steps"`
}

// Target is the file that was open.
type Target struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Arguments are those of open_binary, if it needed more than the path.
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// StepKind says which fields of a [Step] are set.
type StepKind string

// The kinds of step.
const (
	// Question has the user's Text and Paths.
	Question StepKind = "question"
	// Reply has the model's Calls, and any Text that came before them. One with no calls was not fit to be an answer.
	Reply StepKind = "reply"
	// Result has the Call, its Text, Failed and EvidenceID.
	Result StepKind = "result"
	// Correction has the Text that tells the model why its reply was not taken.
	Correction StepKind = "correction"
	// Answered has the answer's Text, Citations and Incomplete.
	Answered StepKind = "answer"
)

// Step is one thing that was said or done.
type Step struct {
	Kind  StepKind  `json:"kind"`
	Time  time.Time `json:"time"`
	Text  string    `json:"text"`
	Paths []string  `json:"paths,omitempty"`
	Calls []Call    `json:"calls,omitempty"`

	Call       *Call  `json:"call,omitzero"`
	Failed     bool   `json:"failed,omitzero"`
	EvidenceID string `json:"evidence_id,omitzero"`
	// Reading is the part of an earlier result that this one shows.
	Reading *Reading `json:"reading,omitzero"`
	// Found are the tools that this step made known.
	Found []string `json:"found,omitempty"`

	Citations  []Citation `json:"citations,omitempty"`
	Incomplete string     `json:"incomplete,omitzero"`
}

// Call is a model's call of a tool. Its arguments are always a JSON object.
type Call struct {
	ID        string         `json:"id"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	// Fault says why it must not be run.
	Fault string `json:"fault,omitzero"`
}

// Answer is the end of a question.
type Answer struct {
	Conversation string `json:"conversation"`
	// Text has each cited id in full, and a mark after one that the ledger lacks.
	Text      string     `json:"answer"`
	Citations []Citation `json:"citations"`
	// Incomplete says which limit ended the work early, or is "".
	Incomplete string `json:"incomplete,omitzero"`
}

// Answer returns the answer to the last question, or nil.
func (c *Conversation) Answer() *Answer {
	if len(c.Steps) == 0 || c.Steps[len(c.Steps)-1].Kind != Answered {
		return nil
	}
	last := c.Steps[len(c.Steps)-1]
	return &Answer{c.ID, last.Text, last.Citations, last.Incomplete}
}

// pending returns the calls of the last reply that have no result yet.
func (c *Conversation) pending() []Call {
	for i, step := range slices.Backward(c.Steps) {
		if step.Kind != Result {
			return step.Calls[min(len(c.Steps)-1-i, len(step.Calls)):]
		}
	}
	return nil
}

// asked returns the index of the last question.
func (c *Conversation) asked() int {
	for i, step := range slices.Backward(c.Steps) {
		if step.Kind == Question {
			return i
		}
	}
	return 0
}

func refusal(call Call, why string) Step {
	return Step{Kind: Result, Call: &call, Text: why, Failed: true}
}
