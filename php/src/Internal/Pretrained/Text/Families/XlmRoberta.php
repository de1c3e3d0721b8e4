<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text\Families;

/**
 * XLM-R, which is RoBERTa with a multilingual vocabulary.
 *
 * @internal
 */
final class XlmRoberta extends Roberta
{
    public const ARCHITECTURE = 'XLMRoberta';
}
