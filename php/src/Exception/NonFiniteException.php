<?php

declare(strict_types=1);

namespace Talario\Exception;

use RuntimeException;
use Talario\TalarioException;

/** A loss, a weight or the norm of the gradients has become NaN or infinite. */
final class NonFiniteException extends RuntimeException implements TalarioException {}
