<?php

declare(strict_types=1);

namespace Talario\Transformers;

use Override;
use Talario\Internal\Data\Schema;
use Talario\Internal\Encodings;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Support\Check;
use Talario\Internal\Transformers\ColumnTransformer;

/**
 * Replaces a column of dates by columns of numbers, named like `born_year`. Missing cells stay missing.
 *
 * @extends ColumnTransformer<list<int|string>>
 */
final class DateFeatures extends ColumnTransformer
{
    /**
     * @param string|list<int|string>|null $columns
     * @param list<string> $parts any of year, quarter, month, week, day, dayOfWeek, dayOfYear, hour, minute, second and
     *     timestamp. Weeks are those of ISO 8601, and dayOfWeek is 0 on Monday.
     * @param list<string> $oneHot parts that get a column for each value, such as `day_month_12`, so that a linear model
     *     can learn any seasonal shape
     * @param list<string> $cyclical parts that get a sine and a cosine, such as `day_hour_sin`, for a smooth cycle
     */
    public function __construct(
        string|array|null $columns = null,
        public readonly array $parts = ['year', 'month', 'day', 'dayOfWeek'],
        public readonly array $oneHot = [],
        public readonly array $cyclical = [],
    ) {
        parent::__construct($columns);
        Check::names('DateFeatures', 'parts', $parts);
        Check::names('DateFeatures', 'oneHot', $oneHot);
        Check::names('DateFeatures', 'cyclical', $cyclical);
    }

    /** @internal */
    #[Override]
    public function origins(): array
    {
        $origins = [];
        foreach ($this->learned() as $column) {
            $alone = Schema::fromSaved(['schema' => [$column => 'date']])
                ->empty()
                ->source()
                ->frame();
            $origins += array_fill_keys(array_keys(Frames::schema($this->apply($alone, [$column]))), $column);
        }
        return $origins;
    }

    #[Override]
    protected function defaultTypes(): array
    {
        return ['date'];
    }

    #[Override]
    protected function learn(Handle $frame, array $types): array
    {
        return array_keys($types);
    }

    #[Override]
    protected function apply(Handle $frame, array $learned): Handle
    {
        return Encodings::dateParts($frame, $learned, $this->parts, $this->oneHot, $this->cyclical);
    }
}
