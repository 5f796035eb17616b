package gitops_test

import (
	"os"
	"strings"
	"testing"

	"github.com/snug-k8s/snug/gitops"
)

func TestEveryReasonIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../docs/formats.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range gitops.Reasons() {
		if row := "| `" + r.Code + "` | " + r.Text + " |"; !strings.Contains(string(doc), row) {
			t.Errorf("docs/formats.md lacks %s", row)
		}
	}
}
