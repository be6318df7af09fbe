package cli

func init() { register("Look", newUI) }
