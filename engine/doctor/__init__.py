"""The examinations behind `laneherd doctor`. They change nothing."""
