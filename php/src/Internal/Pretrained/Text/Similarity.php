<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Config;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * How an embedder's vectors are compared. A higher score is more similar, so distances are negated.
 *
 * @internal
 */
enum Similarity: string
{
    case Cosine = 'cosine';
    case Dot = 'dot';
    case Euclidean = 'euclidean';
    case Manhattan = 'manhattan';

    /** By sentence-transformers' names. */
    private const NAMED = [
        'cosine' => self::Cosine,
        'dot' => self::Dot,
        'dot_product' => self::Dot,
        'euclidean' => self::Euclidean,
        'manhattan' => self::Manhattan,
    ];

    public static function of(Config $config): self
    {
        return $config->choice('similarity_fn_name', self::NAMED, 'cosine');
    }

    /** A score for each row, given a query of one row. */
    public function scores(Tensor $rows, Tensor $query): Tensor
    {
        return match ($this) {
            self::Cosine => F::cosineSimilarity($rows, $query),
            self::Dot => $rows->mul($query)->sum(1),
            self::Euclidean => $rows->sub($query)->square()->sum(1)->sqrt()->neg(),
            self::Manhattan => $rows->sub($query)->abs()->sum(1)->neg(),
        };
    }

    /** Rows that will be searched often. For the cosine they get length 1, which makes it a dot product. */
    public function prepare(Tensor $rows): Tensor
    {
        return $this === self::Cosine ? F::normalize($rows) : $rows;
    }
}
