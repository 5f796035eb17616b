package spec

import "testing"

func TestPublicURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:hunter2@h.example.com/a.git?ref=v1":  "https://h.example.com/a.git",
		"https://me:hun/te@r?2@h.example.com/a.git":      "https://h.example.com/a.git",
		"git::https://hunter2@h.example.com/a//b#hunter": "git::https://h.example.com/a//b",
		"me:hunter2@h.example.com/charts":                "h.example.com/charts",
		"oci://me:hunter2@h.example.com/web@sha256:ab":   "oci://h.example.com/web@sha256:ab",
		"git@h.example.com:a/b.git//c":                   "git@h.example.com:a/b.git//c",
	} {
		if got := PublicURL(url); got != want {
			t.Errorf("%s: got %s, want %s", url, got, want)
		}
	}
}
