"""Enrolls a name without a model, for tests that only read it."""

from memory.repositories.enrollments import EnrollmentRepository


def enroll_name(app_context, name):
    enrollment_id = EnrollmentRepository(app_context.database).open(name)
    app_context.database.execute("update lessons set classifier = x'00' where id = ?", [enrollment_id])
    return enrollment_id
