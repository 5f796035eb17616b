package prove

import (
	"slices"

	"github.com/snug-k8s/snug/render/internal/deploy"
	"github.com/snug-k8s/snug/render/internal/draft"
	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
)

// followEdit fills in the obstacles of each field. The proof fails if the fields would deploy without something that belongs to them:
// an extra, a bystander's override, or a difference that follows from the edit, such as a heap size.
func (p *Proof) followEdit(scope *inventory.Scope, edit *deploy.Edit) (failures []draft.Failure) {
	texts := map[string][]string{} // by app
	for _, s := range p.Settings {
		for _, f := range s.Changed() {
			texts[f.App] = append(texts[f.App], s.Value.Text)
		}
	}
	p.Obstacles = map[*inventory.ResourceField][]deploy.Obstacle{}
	for _, s := range p.Settings {
		for _, f := range s.Changed() {
			p.Obstacles[f] = edit.Follow(deploy.Value{
				File: s.Site.File(), Text: s.Value.Text, Others: texts[f.App], App: f.Node, Object: f.Object, Path: f.Path(),
			})
		}
	}
	for _, s := range p.Settings {
		for _, n := range s.Needs {
			value := deploy.Value{File: s.Site.File(), Text: s.Value.Text, App: n.Node, Object: n.Object, Path: n.Path()}
			if n.IsBystander() {
				failures = append(failures, blocked(edit, value)...)
			}
		}
	}
	for _, x := range p.Extras {
		c := x.Container
		failures = append(failures, blocked(edit, deploy.Value{
			File: x.Sites[0].File(), Text: object.Text(x.Value), App: c.Node, Object: object.KeyOf(x.Object), Path: x.Path,
		})...)
	}
	reached, _ := scope.Reached(edit.After)
	for _, n := range reached {
		for _, diff := range p.follows[n.Name] {
			// No pod needs a checksum or a label, unless its object would be refused for it.
			needed := diff.Object.Kind == "Job" || !under(diff, "annotations", "labels")
			isStuck := func(f *inventory.ResourceField) bool {
				_, stuck := deploy.First(p.Obstacles[f], deploy.Blocks)
				return stuck
			}
			if err := edit.Blocked(n, diff); needed && err != nil && !slices.ContainsFunc(scope.Fields[n.Name], isStuck) {
				failures = append(failures, draft.Failure{App: n.Name, Err: err})
			}
		}
	}
	return failures
}

func blocked(edit *deploy.Edit, v deploy.Value) []draft.Failure {
	if blocker, found := deploy.First(edit.Follow(v), deploy.Blocks); found {
		return []draft.Failure{{App: v.App.Name, Err: blocker}}
	}
	return nil
}
