package gitops

import (
	"slices"
	"strings"

	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
	"github.com/snug-k8s/snug/size"
)

// requestOf has the codes of the reasons that say where usage takes a request.
var requestOf = map[string]size.Field{
	recommend.CodeCPUShort: size.RequestCPU, recommend.CodeCPUUnused: size.RequestCPU,
	recommend.CodeMemoryShort: size.RequestMemory, recommend.CodeMemoryUnused: size.RequestMemory,
}

// reword makes the reasons true of what the edit does. They were written for what the container asked for.
func (c *Container) reword(asked size.Resources) {
	c.Reasons = slices.Clone(c.Reasons)
	for i, why := range c.Reasons {
		f, found := requestOf[why.Code]
		if !found || c.Proposed.Get(f) == asked.Get(f) && c.Proposed.Request(f.Resource()) != c.Current.Request(f.Resource()) {
			continue
		}
		if res := f.Resource(); c.Recommended.Request(res) != c.Current.Request(res) && c.Recommended.Request(res) > 0 {
			c.Reasons[i] = reasonf(why.Code, "By its own usage, %s would go from %s to %s.",
				f, res.Format(c.Current.Request(res)), res.Format(c.Recommended.Request(res)))
		}
	}
	var along []string
	for _, f := range c.Current.Diff(c.Proposed) {
		if asked.Get(f) == c.Current.Get(f) && c.has(render.CodeSharedKey, render.CodeSharedWithApp) {
			along = append(along, string(f))
		}
	}
	if along != nil {
		isOutdated := func(r recommend.Reason) bool { return r.Code == recommend.CodeWithinBand || r.Code == CodeComesAlong }
		c.Reasons = append(slices.DeleteFunc(c.Reasons, isOutdated), reasonf(CodeComesAlong,
			"The change of %s only comes along with another container's, through a key that they share.", strings.Join(along, " and ")))
	}
}
