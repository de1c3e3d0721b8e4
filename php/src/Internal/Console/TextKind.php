<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

/**
 * Tells categories from free text.
 *
 * @internal
 */
final class TextKind
{
    /** As many as `OneHotEncoder` gives a column each. */
    private const FEW_CATEGORIES = 100;

    private const WITHOUT_SPACES = '/[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{4}/u';
    private const SEVERAL_WORDS = '/[\pL\pN][\pL\pM\pN].*\s.*[\pL\pN][\pL\pM\pN]/su';

    /** @param list<string> $sample */
    public static function of(ColumnSummary $column, array $sample): Role
    {
        $mostly = static fn(string $pattern): bool => (
            (2 * count((array) preg_grep($pattern, $sample))) >= count($sample)
        );
        return match (true) {
            $column->distinct <= self::FEW_CATEGORIES && !$column->isVaried(0.5) => Role::Category,
            $mostly(self::WITHOUT_SPACES) => Role::Characters,
            $mostly(self::SEVERAL_WORDS) => Role::Words,
            default => Role::Category,
        };
    }
}
