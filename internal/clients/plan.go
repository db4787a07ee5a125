package clients

import (
	"bytes"
	_ "embed" // the skill
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"rea/internal/clients/config"
)

//go:embed skill.md
var skill []byte

// skillMark is in a skill that rea may replace or remove.
const skillMark = "Installed by `rea mcp add`"

// backupSuffix names the copy of a file as it is without rea.
const backupSuffix = ".rea-backup"

// Change is one file to write or delete.
type Change struct {
	Client string `json:"client"`
	Path   string `json:"path"`
	Action string `json:"action"`

	before, after []byte // nil where there is no file
}

func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// plan collects changes, and the first failure to read a file.
type plan struct {
	client  Client
	changes []Change
	err     error
}

func (p *plan) read(path string) []byte {
	data, err := readIfThere(path)
	p.fail(err)
	return data
}

func (p *plan) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *plan) change(path, action string, before, after []byte) {
	if !bytes.Equal(before, after) || (before == nil) != (after == nil) {
		p.changes = append(p.changes, Change{p.client.ID, path, action, before, after})
	}
}

func (p *plan) done() ([]Change, error) {
	if p.err != nil {
		return nil, p.err
	}
	return p.changes, nil
}

// setSkill plans to give the skill's file this content, unless the file is someone else's.
func (p *plan) setSkill(action string, content []byte) {
	if p.client.Skills == "" {
		return
	}
	path := filepath.Join(p.client.Skills, serverName, "SKILL.md")
	if old := p.read(path); old == nil || bytes.Contains(old, []byte(skillMark)) {
		p.change(path, action, old, content)
	}
}

func contentOf(d *config.Document) []byte {
	if !d.Exists {
		return nil
	}
	return append([]byte{}, d.Bytes()...)
}

// PlanAdd returns what registering rea with c would change: nothing, if it is aligned.
func (r Registrar) PlanAdd(c Client) ([]Change, error) {
	d, err := config.Read(c.Path)
	if err != nil {
		return nil, err
	}
	if target, err := os.Readlink(c.Path); err == nil && !d.Exists {
		return nil, fmt.Errorf("%s is a link to %s, which is not there; create that file, or delete the link", c.Path, target)
	}
	p := plan{client: c}
	if state, detail := r.judge(c, d); state != Aligned {
		old := d.Get(c.entryPath()...)
		entry, err := r.entry(c, old)
		if err != nil {
			return nil, err
		}
		next, err := d.Set(c.entryPath(), entry)
		if err != nil {
			return nil, err
		}
		action, backup := "register rea", p.read(c.Path+backupSuffix)
		if old != nil {
			action = "update rea: " + detail
		}
		if families := r.families(c); families != "" {
			action += " (tool families: " + families + ")"
		}
		// An update of our own entry keeps the backup from before the first registration.
		if d.Exists && (!r.isOurs(old) || backup == nil && !r.created(c.Path)) {
			p.change(c.Path+backupSuffix, "keep a backup", backup, contentOf(d))
		}
		p.change(c.Path, action, contentOf(d), next.Bytes())
	}
	p.setSkill("install the skill", skill)
	return p.done()
}

// PlanRemove returns what would undo PlanAdd.
func (r Registrar) PlanRemove(c Client) ([]Change, error) {
	d, err := config.Read(c.Path)
	if err != nil {
		return nil, err
	}
	p := plan{client: c}
	if entry := d.Get(c.entryPath()...); r.isOurs(entry) {
		backup := p.read(c.Path + backupSuffix)
		restored, err := r.restore(c, d, backup)
		p.fail(err)
		p.change(c.Path, "remove rea", contentOf(d), restored)
		p.change(c.Path+backupSuffix, "delete the backup", backup, nil)
	}
	p.setSkill("remove the skill", nil)
	return p.done()
}

// restore returns the content of d without rea. If nothing else has changed since
// the backup, that is the backup itself; and nil, if rea created the file.
func (r Registrar) restore(c Client, d *config.Document, backup []byte) ([]byte, error) {
	path := c.entryPath()
	removed, err := d.Remove(path)
	if err != nil {
		return nil, err
	}
	original, err := config.Parse(c.Path, backup)
	if err != nil || backup == nil && !r.created(c.Path) || r.isOurs(original.Get(path...)) {
		return contentOf(removed), nil
	}
	if again, err := original.Set(path, d.Get(path...)); err == nil {
		if again, err = again.Remove(path); err == nil && bytes.Equal(again.Bytes(), removed.Bytes()) {
			return backup, nil
		}
	}
	if displaced := original.Get(path...); displaced != nil {
		if removed, err = d.Set(path, displaced); err != nil {
			return nil, err
		}
	}
	return contentOf(removed), nil
}
