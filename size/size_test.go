package size

import (
	"encoding/json"
	"testing"
)

func TestParseAndFormat(t *testing.T) {
	for _, tc := range []struct {
		res        Resource
		text, want string // no want: refused
	}{
		{CPU, "0.5", "500m"}, {CPU, "1000m", "1"}, {CPU, "100u", "1m"},
		{Memory, "1.5Gi", "1536Mi"}, {Memory, "1024Mi", "1Gi"}, {Memory, "500M", "500M"},
		{CPU, "", ""}, {CPU, "-1", ""}, {CPU, "1e999999999", ""}, {Memory, "1GB", ""}, {Memory, "8Ei", ""},
	} {
		amount, err := tc.res.Parse(tc.text)
		if (err != nil) != (tc.want == "") || err == nil && tc.res.Format(amount) != tc.want {
			t.Errorf("%s %q: got %s, %v; want %q", tc.res, tc.text, tc.res.Format(amount), err, tc.want)
		}
	}
}

func TestResourcesRoundTrip(t *testing.T) {
	for _, text := range []string{"", "requests.cpu=0", "requests.cpu=250m requests.memory=1Gi limits.cpu=2 limits.memory=1500M"} {
		r, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		var back Resources
		data, _ := json.Marshal(r)
		if err := json.Unmarshal(data, &back); err != nil || back != r || r.String() != text || FromRequirements(r.Requirements()) != r {
			t.Errorf("%q came back from %s as %q, %v", text, data, back, err)
		}
	}
	for _, bad := range []string{`{"request":{}}`, `{"limits":{"gpu":1}}`, `{"limits":{"cpu":"lots"}}`} {
		if json.Unmarshal([]byte(bad), new(Resources)) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
