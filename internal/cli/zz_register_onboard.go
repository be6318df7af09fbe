package cli

func init() { register("Get started", newInit, newImport, newValidate, newDoctor) }
