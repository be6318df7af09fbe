package charts

// Presets returns the YAML of the shipped IsolationProfiles and ComponentProfiles.
func Presets() ([]byte, error) { return files.ReadFile("sluice/base/tenancy-presets.yaml") }
