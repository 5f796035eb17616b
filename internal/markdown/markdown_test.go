package markdown

import "testing"

func TestNamesStayText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Text("p95 is 0.2 cores: lower it (by 75%)."), "p95 is 0.2 cores: lower it (by 75%)."},
		{Text("a|b\r\n# c"), `a\|b \#&#8288; c`},
		{Text("@team <!-- &amp;"), "@&#8288;team &lt;!-- &amp;amp;"},
		{Text("![x](https://h) www.h"), `!\[x\](https&#8288;://h) www&#8288;.h`},
		{Text("!12 &3 %4 %v1"), "!&#8288;12 &amp;&#8288;3 %&#8288;4 %&#8288;v1"},
		{Text("1. *a*"), `1\. \*a\*`},
		{Text("- a\u202eb\xff"), "\\- a b\ufffd"},
		{Code("api"), "`api`"},
		{Code("`a``\n|"), "``` `a`` \\| ```"},
		{Code(`a\|b`), "`a\\ \\|b`"},
		{Block("diff", "```\n"), "````diff\n```\n````\n"},
		{Destination("https://h/a) b|"), "https://h/a%29%20b%7C"},
		{Header("a", "b"), "| a | b |\n|---|---|\n"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
