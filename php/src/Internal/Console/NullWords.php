<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Talario\Dataset;
use Talario\Internal\Data\Headers;
use Talario\Internal\Tables;
use Talario\Transformer;
use Talario\Transformers\OneHotEncoder;
use Talario\Transformers\OrdinalEncoder;

/**
 * For an older model, which does not record how its columns were read. It treats a word such as `NA` as a missing cell,
 * unless one of the model's encoders has it as a category.
 *
 * @internal
 */
final class NullWords
{
    private const WORDS = 'NA N/A n/a N.A. n.a. #NA #N/A <NA> NULL null (null) \N NaN nan';

    /** The samples, with the text columns of such a model read again from the file. */
    public static function apply(Dataset $samples, TableFile $file, ModelFolder $saved): Dataset
    {
        $schema = $saved->schema();
        $columns = array_intersect($schema->types ?? [], ['string']);
        if ($columns === [] || $samples->count() === 0 || array_key_exists('formats', $schema?->toSaved() ?? [])) {
            return $samples;
        }
        [$written, $frame] = [Headers::rename($columns, $file->loadAsWritten()), $samples->source()->frame()];
        foreach (array_keys($columns) as $name) {
            $missing = self::words($name, $saved->transformers());
            $column = Dataset::fromRows(
                $written->select([$name])->rows(),
                types: [$name => 'string'],
                missing: $missing,
            );
            $frame = Tables::join($frame, $column->source()->frame());
        }
        return $samples->withFrame($frame);
    }

    /**
     * @param list<Transformer> $steps
     * @return list<string>
     */
    private static function words(int|string $column, array $steps): array
    {
        $words = explode(' ', self::WORDS);
        foreach ($steps as $step) {
            if ($step instanceof OneHotEncoder || $step instanceof OrdinalEncoder) {
                $words = array_values(array_diff($words, $step->categories()[$column] ?? []));
            }
        }
        return $words;
    }
}
