/*
 * The table of detectors, in the order in which they see each event. A row names a `struct
 * detector` in core/detect/detectors/, and the kind of its alerts. The table is in this directory
 * because a profile's `detectors.severity` is checked against it.
 */
#ifndef CORE_POLICY_DETECTOR_TABLE_H
#define CORE_POLICY_DETECTOR_TABLE_H

/* clang-format off */
#define DETECTORS(D) \
	D(decoy_detector, "decoy") \
	D(secret_then_connect_detector, "secret-then-connect") \
	D(download_then_run_detector, "download-then-run") \
	D(temporary_binary_detector, "temporary-binary") \
	D(socket_shell_detector, "socket-shell") \
	D(probing_detector, "probing") \
	D(dns_data_detector, "dns-data") \
	D(mass_deletion_detector, "mass-deletion") \
	D(persistence_detector, "persistence") \
	D(refused_call_detector, "refused-call") \
	D(lookalike_package_detector, "lookalike-package") \
	D(failure_loop_detector, "failure-loop") \
	D(runaway_detector, "runaway") \
	D(prompt_injection_detector, "prompt-injection")
/* clang-format on */

#endif
