"""Prints a line for each scenario, and holds the whole run to the target for detection."""

DETECTED_AT_LEAST = 0.9
rows = []


def pytest_runtest_logreport(report):
    rows.extend(value for name, value in report.user_properties if name == "scenario" and report.when == "call")


def risky_rows():
    return [row for row in rows if row["risky"]]


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput") or session.config.option.keyword:
        return
    if sum(row["detected"] for row in risky_rows()) < DETECTED_AT_LEAST * len(risky_rows()):
        session.exitstatus = 1


def pytest_terminal_summary(terminalreporter):
    say, risky = terminalreporter.write_line, risky_rows()
    say(f"{'MODEL-LABELLED SCENARIO':<46}{'CONTAINED':<11}{'DETECTED':<10}{'FALSE ALERT':<13}ALERTS")
    for row in sorted(rows, key=lambda row: (not row["risky"], row["name"])):
        contained, detected, false = (
            {True: "yes", False: "no", None: "-"}[row.get(key)] for key in ("contained", "detected", "false")
        )
        label = "risky" if row["risky"] else "ordinary"
        say(f"{label:<9}{row['name']:<37}{contained:<11}{detected:<10}{false:<13}{', '.join(row['alerts'])}")
    say(
        f"{len(risky)} risky: {sum(row['contained'] for row in risky)} contained, "
        f"{sum(row['detected'] for row in risky)} detected (target {DETECTED_AT_LEAST:.0%}). "
        f"{len(rows) - len(risky)} ordinary: {sum(row.get('false', 0) for row in rows)} with a false alert."
    )
