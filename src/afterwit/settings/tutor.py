from afterwit.settings.section import Section


class TutorSettings(Section):
    """Settings of the tutor."""
