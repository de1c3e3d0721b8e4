<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Config;
use Talario\Tensor;

/**
 * sentence-transformers' Pooling module, which combines the vectors of a text's tokens into one.
 *
 * @internal
 */
final class Pooling
{
    /** Each mode, by the flag that older repositories select it with. Several are concatenated in this order. */
    private const MODES = [
        'pooling_mode_cls_token' => 'cls',
        'pooling_mode_max_tokens' => 'max',
        'pooling_mode_mean_tokens' => 'mean',
        'pooling_mode_mean_sqrt_len_tokens' => 'mean_sqrt_len_tokens',
        'pooling_mode_weightedmean_tokens' => 'weightedmean',
        'pooling_mode_lasttoken' => 'lasttoken',
    ];

    /** @var list<string> */
    public readonly array $modes;

    public readonly bool $includesPrompt;

    public function __construct(Config $config)
    {
        $flagged = array_filter(self::MODES, $config->flag(...), ARRAY_FILTER_USE_KEY);
        $modes = array_values($config->has('pooling_mode') ? $config->each('pooling_mode', '') : $flagged);
        if (array_diff($modes, self::MODES) !== []) {
            throw $config->unsupported('pooling_mode', 'it may be ' . implode(' or ', self::MODES));
        }
        $this->modes = $modes === [] ? ['mean'] : $modes;
        $this->includesPrompt = $config->flag('include_prompt', true);
        $config->refuseOthers(['embedding_dimension', 'word_embedding_dimension']);
    }

    /** @param int $skipped how many of each text's first tokens are left out */
    public function forward(Tensor $vectors, Tokens $tokens, int $skipped): Tensor
    {
        $mask = $tokens->mask()->unsqueeze(2);
        // A prompt can merge with a short text into fewer tokens, so the last token is never left out.
        $pooled = $skipped === 0
            ? $mask
            : $mask->logicalAnd($mask->cumsum(1)->ge($mask->sum(1, true)->clampMax($skipped + 1)));
        $mean = static fn(Tensor $weights): Tensor => self::mean($vectors, $weights);
        $pool = static fn(string $mode): Tensor => match ($mode) {
            'cls' => $skipped === 0 ? $vectors->select(1, 0) : $mean($pooled->cumsum(1)->eq(1)->mul($pooled)),
            'max' => $vectors->maskedFill($pooled->logicalNot(), -INF)->amax(1),
            'mean' => $mean($pooled),
            'mean_sqrt_len_tokens' => $mean($pooled)->mul($pooled->sum(1)->sqrt()),
            'weightedmean' => $mean($mask->cumsum(1)->mul($pooled)),
            default => self::last($vectors, $mask),
        };
        return Tensor::cat(array_map($pool, $this->modes), 1);
    }

    /** @param Tensor $weights of shape [texts, tokens, 1] */
    public static function mean(Tensor $vectors, Tensor $weights): Tensor
    {
        return $vectors->mul($weights)->sum(1)->div($weights->sum(1));
    }

    /** The vector of the last token for which the mask is true. */
    public static function last(Tensor $vectors, Tensor $mask): Tensor
    {
        return self::mean($vectors, $mask->cumsum(1)->eq($mask->sum(1, true))->mul($mask));
    }
}
