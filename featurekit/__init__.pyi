from .errors import FeaturekitError as FeaturekitError
from .files import file as file
from .steps.rows import Rows as Rows
from .steps.step import Fitted as Fitted
from .steps.step import Input as Input
from .steps.step import Step as Step
