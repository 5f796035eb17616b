package review

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/snug-k8s/snug/internal/cause"
	"github.com/snug-k8s/snug/internal/convert"
	"github.com/snug-k8s/snug/internal/words"
)

// A Remark is a finding with what it is about.
type Remark struct {
	Finding
	// Subject names the container, or is empty.
	Subject string
	// Also has the same finding on the same line for other containers, as when overlays share a base.
	Also []Remark
}

// Remarks returns what a person should read, the gravest first. Of the containers
// that share a remark, the one in most need is its subject.
func (r *Result) Remarks() []Remark {
	groups := convert.Slice(r.Findings, func(f Finding) []Remark { return []Remark{{Finding: f}} })
	for _, c := range r.Changes {
		for _, f := range c.Findings {
			m := Remark{Finding: f, Subject: c.String()}
			if i := slices.IndexFunc(groups, m.belongsIn); i >= 0 {
				groups[i] = append(groups[i], m)
			} else {
				groups = append(groups, []Remark{m})
			}
		}
	}
	graver := func(a, b Remark) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) }
	var all []Remark
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b Remark) int { return cmp.Or(graver(a, b), cmp.Compare(b.advised, a.advised)) })
		first := group[0]
		first.Also = group[1:]
		for _, other := range first.Also {
			first.Suggestion = cmp.Or(first.Suggestion, other.Suggestion)
		}
		all = append(all, first)
	}
	// Under a severity, what is wrong with a size comes before what could not be rendered.
	slices.SortStableFunc(all, func(a, b Remark) int {
		switch {
		case a.Severity != b.Severity || a.isRenderError() == b.isRenderError():
			return graver(a, b)
		case a.isRenderError():
			return 1
		}
		return -1
	})
	return all
}

func (m Remark) isRenderError() bool {
	return m.Code == CodeRenderFailed || m.Code == CodeNewHost || m.Code == CodeNewRepository
}

// briefRemarks is [Result.Remarks], with one remark for all the apps that a common cause keeps from rendering, or adds or removes,
// and one for all the containers that get the same note.
func (r *Result) briefRemarks() []Remark {
	n := 0
	groups := cause.Common(r.Remarks(), func(m Remark) string {
		switch n++; {
		case m.Subject != "" && m.Severity == Note && m.Suggestion == nil:
			return "note on a container " + m.Code + " " + m.Text
		case m.Subject != "" || !m.isRenderError() && m.Severity != Note:
			return strconv.Itoa(n)
		}
		return string(m.Severity) + " " + m.Code + " " + cause.Of(m.Text)
	})
	return convert.Slice(groups, func(group []Remark) Remark {
		m := group[0]
		switch {
		case len(group) == 1:
		case m.Subject == "":
			m.Text = cause.AndMore(m.Text, len(group)-1)
		default:
			for _, other := range group[1:] {
				m.Also = slices.Concat(m.Also, []Remark{other}, other.Also)
			}
		}
		return m
	})
}

func (m Remark) belongsIn(group []Remark) bool {
	last := group[len(group)-1]
	sameFinding := last.Code == m.Code && last.field == m.field && last.File == m.File && last.Line == m.Line
	return sameFinding && last.Subject != "" && last.Subject != m.Subject
}

// Fingerprint is the same for a remark in each review of a branch, though its line moves or usage changes its numbers.
func (m Remark) Fingerprint() string {
	about := cmp.Or(m.Subject, m.Text)
	for _, other := range m.Also {
		about = min(about, other.Subject) // which is in most need may change
	}
	return digest(m.Code, m.File, string(m.field), about)
}

// About names the container, and counts the others.
func (m Remark) About() string { return m.Subject + m.others() }

func (m Remark) others() string {
	if len(m.Also) == 0 {
		return ""
	}
	return " and " + words.Count(len(m.Also), "other container")
}

// Count returns how many remarks have this severity.
func (r *Result) Count(severity Severity) int {
	return len(slices.DeleteFunc(r.Remarks(), func(m Remark) bool { return m.Severity != severity }))
}
