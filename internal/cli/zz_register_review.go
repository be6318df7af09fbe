package cli

func init() { register("Manifests", newReview) }
