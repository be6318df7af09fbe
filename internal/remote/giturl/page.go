package giturl

import (
	"regexp"
	"strings"
)

var (
	webAddress = regexp.MustCompile(`^(https?://)(?:[\w.-]+@)?([\w.:-]+/[\w./%~-]+?)(?:\.git)?/*$`)
	commitID   = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
)

// CommitPage returns where forges show a commit, or "" unless the repository has a plain web address.
func CommitPage(repository, commit string) string {
	match := webAddress.FindStringSubmatch(repository)
	if match == nil || !commitID.MatchString(commit) {
		return ""
	}
	if strings.HasPrefix(match[2], "bitbucket.org/") {
		return match[1] + match[2] + "/commits/" + commit
	}
	return match[1] + match[2] + "/commit/" + commit
}
