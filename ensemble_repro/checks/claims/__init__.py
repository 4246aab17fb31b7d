"""What the papers claim, and what they misprint."""

from ensemble_repro.checks.claims import ensemble_teachers, misprints, time_domain

CLAIMS = (*time_domain.CLAIMS, *ensemble_teachers.CLAIMS, *misprints.CLAIMS)
