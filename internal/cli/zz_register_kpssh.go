package cli

func init() { register("Capacity", newHost) }
