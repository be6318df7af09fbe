package cli

func init() { register("Manifests", newFmt, newDetect, newGuide, newProfile) }
