package docs

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)

func TestLinksResolve(t *testing.T) {
	for _, l := range manual(t).lines {
		for _, target := range matches(linkTarget, codeSpan.ReplaceAllString(l.text, "")) {
			if strings.Contains(target, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			name := l.page
			if file != "" {
				name = path.Join(path.Dir(l.page), file)
			}
			if _, err := fs.Stat(repository, name); err != nil {
				t.Errorf("%s: %v", l, err)
			} else if anchor != "" && !slices.Contains(readPage(t, name).anchors, anchor) {
				t.Errorf("%s: %s has no heading #%s", l, name, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	listed := []string{"README.md"}
	for _, l := range section(t, "README.md#documentation") {
		listed = append(listed, matches(regexp.MustCompile(`\((docs/[\w-]+\.md)\)`), l.text)...)
	}
	same(t, "README.md#documentation", listed, pageNames(t))
}

func TestPagesThatTheCodeNamesExist(t *testing.T) {
	files, pages := sources(t), pageNames(t)
	for _, name := range []string{"Makefile", "deploy/snug/values.yaml", "deploy/snug/templates/NOTES.txt"} {
		files[name] = read(t, name)
	}
	named := regexp.MustCompile(`\bdocs/[\w-]+\.md`)
	for file, text := range files {
		for _, name := range matches(named, text) {
			if !slices.Contains(pages, name) {
				t.Errorf("%s names %s, which does not exist", file, name)
			}
		}
	}
}

func TestMakeTargetsExist(t *testing.T) {
	targets := matches(regexp.MustCompile(`(?m)^([a-z][\w-]*):`), read(t, "Makefile"))
	use, all := regexp.MustCompile("(?m)`make ([a-z][\\w-]*)"), manual(t)
	var named []string
	for _, l := range all.lines {
		named = append(named, matches(use, l.text)...)
	}
	for _, b := range blocksIn(t, "sh") {
		named = append(named, matches(regexp.MustCompile(`(?m)^make ([a-z][\w-]*)`), b.text)...)
	}
	same(t, "the manual, for make,", slices.Compact(slices.Sorted(slices.Values(named))), targets)
}

func TestTheArchitectureNamesWhatExists(t *testing.T) {
	dirs := column(t, "docs/architecture.md#packages", 1, "Directory")
	for _, dir := range dirs {
		if _, err := fs.Stat(repository, dir); err != nil {
			t.Error(err)
		}
	}
	var functions []string
	exported, unlisted := regexp.MustCompile(`(?m)^func ([A-Z]\w*)`), regexp.MustCompile(`^(test|tools)/|(^|/)internal/`)
	for file, text := range sources(t) {
		if unlisted.MatchString(file) {
			continue
		}
		if !slices.Contains(dirs, path.Dir(file)) {
			t.Errorf("docs/architecture.md lacks the package of %s", file)
		}
		for _, name := range matches(exported, text) {
			functions = append(functions, path.Base(path.Dir(file))+"."+name)
		}
	}
	for _, name := range column(t, "docs/architecture.md#the-go-api", 2, "Call") {
		if !slices.Contains(functions, name) {
			t.Errorf("docs/architecture.md names %s, which no public package has", name)
		}
	}
}

func TestTheReadmesFiguresAreThoseOfTheirPages(t *testing.T) {
	figure, rows := regexp.MustCompile(`\d+(?:[.,]\d+)*`), 0
	for _, row := range section(t, "README.md#figures") {
		for _, link := range matches(linkTarget, row.text) {
			var measured []string
			for _, l := range section(t, link) {
				measured = append(measured, matches(figure, l.text)...)
			}
			// The gate given to KRR is part of the method, which has its own section.
			claim := strings.ReplaceAll(linkTarget.ReplaceAllString(row.text, ""), "10% gate", "")
			for _, number := range matches(figure, claim) {
				if !slices.Contains(measured, number) {
					t.Errorf("%s: %s does not have the figure %s", row, link, number)
				}
			}
			rows++
		}
	}
	if rows == 0 {
		t.Error("no figure links to its page")
	}
}
