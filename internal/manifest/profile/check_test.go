package profile

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/sluice-cd/sluice/plugin"
)

func TestShippedProfilesAreSound(t *testing.T) {
	folders := Find(plugin.Profiles(), nil)
	for _, folder := range folders {
		if errs := folder.Check(); errs != nil {
			t.Error(errors.Join(errs...))
		}
	}
	if len(folders) != 6 {
		t.Errorf("got %d profiles", len(folders))
	}
}

func signals(filename, content string) string {
	return "## Path signals\n## Filename signals\n" + filename + "\n## Content signals\n" + content
}

func soundProfile() tree {
	return tree{
		"p/DETECTION.md":  signals("- `*.tf`", ""),
		"p/overview.md":   "[a](test/a.md#top), [site](https://example.org), `[code](no.md)`\n```\n[fenced](no.md)\n```\n",
		"p/test/index.md": "## Conditional\n- [`a.md`](a.md)\n  - **Load if:** any file `*.tf` or kind `Job` (the rest is a remark)\n",
		"p/test/a.md":     "",
	}
}

func TestCheck(t *testing.T) {
	for _, tc := range []struct{ path, content, want string }{
		{"p/README.md", "sound", ""},
		{"p/DETECTION.md", "## Filename signals\n- `a`\n## Content signals\n", `p/DETECTION.md:1:1: the section "## Path signals" is missing`},
		{"p/DETECTION.md", signals("", ""), "could never apply"},
		{"p/DETECTION.md", signals("- Terraform files", ""), "p/DETECTION.md:3:1: a signal needs"},
		{"p/DETECTION.md", signals("- `*.tf` unless `a`", ""), `cannot read "unless"`},
		{"p/DETECTION.md", signals("- `[`", ""), "not a valid glob"},
		{"p/DETECTION.md", signals("", "- matching `(`"), "missing closing )"},
		{"p/DETECTION.md", signals("", "- `a` or `b` in `*.x`"), "an item of its own"},
		{"p/overview.md", "\n[gone](gone.md)", "p/overview.md:2:1: the link leads to gone.md, which does not exist"},
		{"p/overview.md", "[out](../outside.md)", "outside the profile"},
		{"p/test/deep/b.md", "", "p/test/deep/b.md: no list item of test/index.md links to it"},
		{"p/design/a.md", "", "p/design/index.md: the file is missing"},
		{"p/review/index.md", "", "p/review: not a phase"},
		{"p/test/index.md", "## Conditional\n- [a](a.md)", `p/test/index.md:2:1: a conditional entry needs a "Load if:"`},
		{"p/test/index.md", "- [a](a.md) Load if: it seems useful", "needs a condition"},
		{"p/test/index.md", "- [a](a.md) Load if: kind `A` and file `b`", `cannot read "and"`},
		{"p/test/index.md", "- [a](a.md)\n\n- Load if: kind `A`", "must follow a link"},
	} {
		files := soundProfile()
		files[tc.path] = tc.content
		files.enter(t)
		errs := folderOnDisk("p").Check()
		if len(errs) != min(1, len(tc.want)) || tc.want != "" && !strings.Contains(errs[0].Error(), tc.want) {
			t.Errorf("%s with %q: got %v, want %s", tc.path, tc.content, errs, tc.want)
		}
	}
}

func TestAProfileCannotShowAFileOutsideIt(t *testing.T) {
	files := soundProfile()
	files["private.md"] = "private"
	files.enter(t)
	if err := os.Symlink("../private.md", "p/link.md"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"link.md", "../private.md"} {
		if text, err := folderOnDisk("p").read(name); err == nil {
			t.Errorf("%s gave %q", name, text)
		}
	}
}
