package controller

func init() { areas = append(areas, tenancy) }
