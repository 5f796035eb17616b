package prove

import (
	"fmt"
	"maps"
	"slices"

	"github.com/snug-k8s/snug/render/internal/inventory"
	"github.com/snug-k8s/snug/render/internal/object"
	"github.com/snug-k8s/snug/render/internal/place"
	"github.com/snug-k8s/snug/render/internal/tree"
	"github.com/snug-k8s/snug/size"
)

// An intent is what a proof should change, and the rules for what may follow from that.
type intent struct {
	*Proof
	fields map[string][]*inventory.ResourceField // by app, those that should change
	extras map[string][]*place.Extra             // by app
	edited map[string]bool                       // the apps that have any of either
	kept   map[string]bool                       // the apps in which an override keeps a bystander as it is
	// settings are, by app, those that set any of its fields.
	settings map[string][]*place.Setting
	// inputs are, by app, the objects that an edited app is made from.
	inputs map[string]map[object.Key]bool
}

func newIntent(s *inventory.Scope, p *Proof) *intent {
	in := &intent{
		Proof: p, fields: map[string][]*inventory.ResourceField{}, extras: map[string][]*place.Extra{},
		edited: map[string]bool{}, kept: map[string]bool{}, inputs: map[string]map[object.Key]bool{},
		settings: map[string][]*place.Setting{},
	}
	p.changing = map[string][]*inventory.Container{}
	for c := range p.After {
		in.changing[c.App] = append(in.changing[c.App], c)
	}
	for app := range in.changing {
		for _, f := range s.Fields[app] {
			if result, ok := p.After[f.Container]; ok && slices.Contains(f.Current.Diff(result), f.Field) {
				in.fields[app] = append(in.fields[app], f)
				in.edited[app] = true
			}
		}
	}
	for _, x := range p.Extras {
		app := x.Container.App
		in.extras[app], in.edited[app] = append(in.extras[app], x), true
	}
	for _, r := range p.Heaps.Results() {
		in.edited[r.App] = true
	}
	for _, setting := range p.Settings {
		for _, f := range setting.Fields {
			if setting.KeepsBystanders() {
				in.kept[f.App] = true
			}
			in.settings[f.App] = append(in.settings[f.App], setting)
		}
	}
	apps := maps.Clone(in.kept)
	maps.Copy(apps, in.edited)
	for name := range apps {
		app := s.Node(name)
		for _, n := range append(app.Dependencies(), app) {
			for _, dependency := range append([]*tree.Node{n.Parent}, n.Suppliers...) {
				if dependency != nil {
					in.addInputs(dependency.Name, n)
				}
			}
		}
	}
	return in
}

func (in *intent) addInputs(from string, n *tree.Node) {
	if in.inputs[from] == nil {
		in.inputs[from] = map[object.Key]bool{}
	}
	for _, key := range append([]object.Key{n.Declared}, n.Inputs...) {
		in.inputs[from][key] = true
	}
}

// passesOn reports whether the difference is in an object that an edited app is
// made from. What it does is checked in the apps that the object declares or feeds.
func (in *intent) passesOn(app string, diff object.Difference) bool {
	return len(diff.Path) > 0 && in.inputs[app][diff.Object]
}

// checkValues checks that each field of the app shows its new amount.
func (in *intent) checkValues(app string, v inventory.View) (faults []error) {
	for _, f := range in.fields[app] {
		want := in.After[f.Container]
		if !want.Has(f.Field) && v.Read(f) != "" {
			faults = append(faults, fmt.Errorf("%s of %s would still be set, to %.40q", f.Field, f.Container, v.Read(f)))
		}
		if got, err := f.Field.Resource().Parse(v.Read(f)); want.Has(f.Field) && (err != nil || got != want.Get(f.Field)) {
			faults = append(faults, fmt.Errorf("%s of %s renders as %.40q and not as %s", f.Field, f.Container, v.Read(f), want.Text(f.Field)))
		}
	}
	for _, x := range in.extras[app] {
		if o := v[object.KeyOf(x.Object)]; o == nil || fmt.Sprint(x.Path.Get(o.Object)) != fmt.Sprint(x.Value) {
			faults = append(faults, fmt.Errorf("%s of %s is not set", x.Path, object.KeyOf(x.Object)))
		}
	}
	return faults
}

// places returns those of the app's fields and extras that should change.
func (in *intent) places(app string) map[string]bool {
	places := map[string]bool{}
	for _, f := range in.fields[app] {
		places[object.Difference{Object: f.Object, Path: f.Path()}.Place()] = true
	}
	for _, x := range in.extras[app] {
		places[object.Difference{Object: object.KeyOf(x.Object), Path: x.Path}.Place()] = true
	}
	return places
}

// respells reports whether the difference is a quantity that is only spelled another way.
func (in *intent) respells(app string, diff object.Difference) bool {
	if n := len(diff.Path); (in.edited[app] || in.kept[app]) && n > 3 && diff.Path[n-3].Key == "resources" {
		before, errBefore := size.CPU.Parse(object.Text(diff.Old))
		after, errAfter := size.CPU.Parse(object.Text(diff.New))
		return errBefore == nil && errAfter == nil && before == after
	}
	return false
}
