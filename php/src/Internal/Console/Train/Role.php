<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

/**
 * How `train` uses a column. The values are shown to the user.
 *
 * @internal
 */
enum Role: string
{
    case Number = 'number';
    case Boolean = 'yes or no';
    case Date = 'date';
    case Time = 'date and time';
    case Category = 'category';
    case Words = 'text, by words';
    case Characters = 'text, by characters';
    case Id = 'left out: it looks like an id';
    case Group = 'left out: it names the groups';
    case Constant = 'left out: it never varies';
    case Blank = 'left out: it is empty';
    case Ignored = 'left out: --ignore';

    public function isUsed(): bool
    {
        return !in_array($this, [self::Id, self::Group, self::Constant, self::Blank, self::Ignored], true);
    }
}
