package cli

func init() { register("Get started", newInstall) }
