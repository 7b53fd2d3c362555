from afterwit.settings.section import Section


class AssistantSettings(Section):
    """Settings of the research assistant."""
