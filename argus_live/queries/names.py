"""Listing the enrolled names, without loading a recognition model."""

from argus_live.core.context import AppContext
from memory.repositories.enrollments import EnrollmentRepository
from memory.repositories.search_terms import TermMatcher


def search_names(app_context: AppContext, query: str = "") -> dict[str, str]:
    """Map each enrolled name and alias to its canonical name, for the enrollments that match `query`."""
    name_map = EnrollmentRepository(app_context.database).get_name_map()
    matches = set(TermMatcher(app_context.database).filter_values(query, name_map.values()))
    return {alias: name for alias, name in name_map.items() if name in matches}


def group_aliases(app_context: AppContext) -> dict[str, list[str]]:
    """Map each canonical name to its aliases. Both are sorted."""
    name_map = search_names(app_context)
    return {
        name: sorted(alias for alias, canonical_name in name_map.items() if canonical_name == name != alias)
        for name in sorted(set(name_map.values()))
    }
