"""The doctor, which spends no quota, and the live checks, which do."""
