package gitops_test

import (
	"os"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
	"github.com/snug-k8s/snug/recommend"
	"github.com/snug-k8s/snug/render"
)

func TestEveryReasonIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../docs/reasons.md")
	if err != nil {
		t.Fatal(err)
	}
	reasons := gitops.Reasons()
	for _, note := range render.Codes() {
		reasons = append(reasons, recommend.Reason(note))
	}
	for _, r := range reasons {
		if row := "| `" + r.Code + "` | " + r.Text + " |"; !strings.Contains(string(doc), row) {
			t.Errorf("docs/reasons.md lacks %s", row)
		}
	}
}
