// Package chaos holds the tests that break a fleet of real processes by seeded
// schedules of faults, and then hold the target against the source. `make chaos`
// runs many schedules, and `make test` a few. They need Linux.
package chaos
