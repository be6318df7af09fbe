package v1alpha1

// Source names the repository that an image is built from.
type Source struct {
	// Image is the image's name without tag or digest.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(([a-zA-Z0-9][a-zA-Z0-9.-]*|[[][0-9a-fA-F:]+[]])(:[0-9]+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*$')`,message="must be an image name in lower case, without tag or digest, such as registry.example/team/app"
	Image string `json:"image"`

	// URL is the repository's HTTPS or SSH address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-zA-Z+]+://[^/@]*:[^/@]*@')",message="may not hold a password; put it in the Secret that secretRef names"
	URL string `json:"url"`

	// SecretRef names a Secret with the same keys as that of git.secretRef.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// PathGlob keeps only the commits that change a file at or below a match.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	PathGlob string `json:"pathGlob,omitempty"`
}

// Change is what a promotion changes in its environment. Each part is there only
// if something asks for it.
type Change struct {
	// Rendered is there if a gate reads the objects.
	// +optional
	Rendered *RenderedChange `json:"rendered,omitempty"`
	// Review is there if a gate reads the findings.
	// +optional
	Review *ReviewedChange `json:"review,omitempty"`
	// Commits is there if the Pipeline has sources, or a gate reads the commits.
	// +optional
	Commits *CommitChange `json:"commits,omitempty"`
}

// RenderedChange compares an environment's objects before and after a change.
type RenderedChange struct {
	// Unknown says why they could not be compared. Nothing else is then set.
	// +optional
	Unknown string `json:"unknown,omitempty"`
	// OnlyImages is true if nothing changes but images, and the fields that repeat their versions.
	// +optional
	OnlyImages bool `json:"onlyImages,omitempty"`
	// Objects are those that differ: the deleted, the created and the updated, in that order.
	// +optional
	Objects []ObjectChange `json:"objects,omitempty"`
	// More counts the objects that are left out for want of room.
	// +optional
	More int32 `json:"more,omitempty"`
}

// ObjectAction is what a change does to an object.
// +kubebuilder:validation:Enum=create;update;delete
type ObjectAction string

// The actions on an object.
const (
	ObjectCreate ObjectAction = "create"
	ObjectUpdate ObjectAction = "update"
	ObjectDelete ObjectAction = "delete"
)

// ObjectChange is one object that differs. It holds none of the object's values.
type ObjectChange struct {
	// Kind is the object's kind, without its group.
	Kind string `json:"kind"`
	// Namespace is empty where the rendering gives none.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the object's name.
	Name string `json:"name"`
	// Action is create, update or delete.
	Action ObjectAction `json:"action"`
	// Fields are the paths of the values that an update sets or removes.
	// +optional
	Fields []string `json:"fields,omitempty"`
	// More counts the fields that are left out for want of room.
	// +optional
	More int32 `json:"more,omitempty"`
}

// ReviewedChange has the review findings that are new in a change.
type ReviewedChange struct {
	// Unknown says why there was no review. Nothing else is then set.
	// +optional
	Unknown string `json:"unknown,omitempty"`
	// Findings run from the most severe.
	// +optional
	Findings []Finding `json:"findings,omitempty"`
	// More counts the findings that are left out for want of room.
	// +optional
	More int32 `json:"more,omitempty"`
}

// CommitChange compares the source commits of what is live with those of a release.
type CommitChange struct {
	// Sources has those in which the release changes an image. One with no URL says
	// why the Pipeline's sources cannot tell.
	// +optional
	Sources []SourceChange `json:"sources,omitempty"`
}

// SourceChange has the commits between two builds of one repository.
type SourceChange struct {
	// Images are those that are built from it.
	// +optional
	Images []string `json:"images,omitempty"`
	// URL is the repository's.
	// +optional
	URL string `json:"url,omitempty"`
	// From is the live commit.
	// +optional
	From string `json:"from,omitempty"`
	// To is the release's commit.
	// +optional
	To string `json:"to,omitempty"`
	// Unknown says why the commits could not be listed.
	// +optional
	Unknown string `json:"unknown,omitempty"`
	// First is true where the environment has no version of the image yet.
	// +optional
	First bool `json:"first,omitempty"`
	// Commits are those that the release brings, newest first.
	// +optional
	Commits []SourceCommit `json:"commits,omitempty"`
	// MoreCommits counts those that are left out for want of room.
	// +optional
	MoreCommits int32 `json:"moreCommits,omitempty"`
	// Dropped are the commits that are live and whose patch the release lacks, newest first.
	// +optional
	Dropped []SourceCommit `json:"dropped,omitempty"`
	// MoreDropped counts those that are left out for want of room.
	// +optional
	MoreDropped int32 `json:"moreDropped,omitempty"`
}

// SourceCommit is one commit of an image's source. Whoever made it chose its text.
type SourceCommit struct {
	// SHA is the commit's ID.
	SHA string `json:"sha"`
	// Subject is the first paragraph of its message, on one line.
	// +optional
	Subject string `json:"subject,omitempty"`
	// Author is its author's name.
	// +optional
	Author string `json:"author,omitempty"`
	// Cut is true where the subject or the author was too long to be kept whole.
	// +optional
	Cut bool `json:"cut,omitempty"`
}

// Sources returns the sources whose commits are on record. The change may be nil.
func (c *Change) Sources() []SourceChange {
	if c == nil || c.Commits == nil {
		return nil
	}
	return c.Commits.Sources
}

// String names the object and what becomes of it, as in "delete Service shop/web".
func (o ObjectChange) String() string { return string(o.Action) + " " + o.Object() }

// Object names the object, as in "Service shop/web".
func (o ObjectChange) Object() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Shortened returns the change with at most so many commits in each list.
func (s SourceChange) Shortened(limit int) SourceChange {
	if over := len(s.Commits) - limit; over > 0 {
		s.Commits, s.MoreCommits = s.Commits[:limit:limit], s.MoreCommits+int32(over)
	}
	if over := len(s.Dropped) - limit; over > 0 {
		s.Dropped, s.MoreDropped = s.Dropped[:limit:limit], s.MoreDropped+int32(over)
	}
	return s
}
